"""The database: its tables, and the queries and bulk copies that read and write them."""
