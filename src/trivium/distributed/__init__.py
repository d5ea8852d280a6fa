"""The estimators on Dask arrays and data frames, with the answers that one machine gives."""

from importlib.util import find_spec

if not (find_spec("dask") and find_spec("distributed")):
    raise ModuleNotFoundError("trivium.distributed needs Dask: in a clone, pip install '.[dask]'", name="dask")

from trivium.distributed.predicting import kneighbors, predict
from trivium.distributed.sharded import ShardedNeighbors
from trivium.distributed.tables import scan_table
from trivium.distributed.training import fit

__all__ = ["ShardedNeighbors", "fit", "kneighbors", "predict", "scan_table"]
