# Stands in for Docker Hub's postgres image, with the little of it that compose.yaml uses.
FROM debian:bookworm-slim
ENV PATH=/usr/lib/postgresql/15/bin:/usr/bin:/bin PGDATA=/var/lib/postgresql/data
RUN install -d -o postgres -m 700 $PGDATA /var/run/postgresql
USER postgres
STOPSIGNAL SIGINT
CMD ["bash", "-ec", "if [ ! -e $PGDATA/PG_VERSION ]; then \
  initdb --no-sync --username $POSTGRES_USER --pwfile <(echo $POSTGRES_PASSWORD); \
  echo CREATE DATABASE $POSTGRES_USER | postgres --single postgres; \
  echo host all all all scram-sha-256 >>$PGDATA/pg_hba.conf; \
  fi; exec postgres -h '*'"]
