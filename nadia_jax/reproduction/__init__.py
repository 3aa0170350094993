"""A paper's whole table: its rows' configs, their runs, their outputs and the report."""
