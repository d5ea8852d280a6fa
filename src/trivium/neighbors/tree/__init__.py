"""The fast kd-tree. Start with `layout.py`; `index.py` is the way in."""
