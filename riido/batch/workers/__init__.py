"""Where a batch's candidates are verified: in threads, in processes of this machine, or on Dask."""
