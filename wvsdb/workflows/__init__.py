"""Tasks that join files, science and the database."""
