"""Alembic's entry point. The catalog passes in a connection that already holds the lock and the transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
with context.begin_transaction():
    context.run_migrations()
