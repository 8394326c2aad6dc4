"""Users' tables: CSV files and DataFrames in, safe CSV out."""
