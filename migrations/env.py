"""Runs the migrations inside the transaction that `wvsdb init` has opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="wvsdb")
context.run_migrations()
