# One image for the server and the workers, set up by the steps that `make` runs anywhere else.
FROM debian:12-slim

WORKDIR /opt/wvsdb
COPY . .
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends make \
    && PIP_NO_CACHE_DIR=1 make setup \
    && .venv/bin/python -m compileall -q wvsdb \
    && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/*/main \
    && install -d -o postgres -g postgres -m 0700 /data /cache

ENV PATH=/opt/wvsdb/.venv/bin:$PATH LANG=C.UTF-8 PGDATA=/data/postgresql WVSDB_CACHE=/cache
USER postgres
# PostgreSQL's fast shutdown, and a worker's clean stop.
STOPSIGNAL SIGINT
CMD ["python", "scripts/container_server.py", "--listen_addresses=*"]
