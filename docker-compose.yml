# A server and a worker for systems other than Debian and Ubuntu. See docs/install.md.
services:
  server:
    build: .
    environment:
      WVSDB_PASSWORD: ${WVSDB_PASSWORD:?choose a password and put WVSDB_PASSWORD=... in .env}
    ports:
      - "127.0.0.1:${WVSDB_PORT:-5432}:5432"
    volumes:
      - data:/data
      - kernels:/cache
    shm_size: 1gb
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--port=5432", "--username=postgres"]
      interval: 5s
      timeout: 5s
      retries: 60
    stop_grace_period: 2m
    restart: unless-stopped

  worker:
    build: .
    command: ["sh", "-c", "wvsdb init && exec wvsdb work"]
    environment:
      WVSDB_URL: postgresql://postgres@server:5432/wvsdb
      PGPASSWORD: ${WVSDB_PASSWORD:?choose a password and put WVSDB_PASSWORD=... in .env}
    volumes:
      - kernels:/cache
    depends_on:
      server:
        condition: service_healthy
    init: true
    restart: unless-stopped

volumes:
  data:
  kernels:
