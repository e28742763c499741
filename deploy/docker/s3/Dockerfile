# One bucket on one disk, served by Ceph's gateway, which is what Bulkhead's tests run against.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ceph-mon ceph-osd radosgw curl \
    && rm -rf /var/lib/apt/lists/*
COPY ceph.conf /etc/ceph/
COPY serve.sh /usr/local/bin/
USER ceph
VOLUME /var/lib/ceph
EXPOSE 7480
# Asking without keys is refused with 403 once the bucket exists, and with 404 before.
HEALTHCHECK --interval=5s --start-period=15m \
  CMD [ "$(curl -s -o /dev/null -w '%{http_code}' "http://127.0.0.1:7480/$S3_BUCKET")" = 403 ]
CMD ["bash", "/usr/local/bin/serve.sh"]
