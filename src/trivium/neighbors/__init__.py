"""Exact nearest neighbours: metrics, the kd-tree, the scan and the estimators on top of them."""
