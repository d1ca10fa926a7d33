"""The error codes of this package, which tools/error_docs.py lists."""

CLOSED_SHARE = "Y020"  # A shared graph or matcher that is used after it was closed
BAD_CLIENT = "Y021"  # A Dask client that is missing, closed or asynchronous
NO_SUCH_WORKER = "Y022"  # A choice of workers that the cluster does not have
