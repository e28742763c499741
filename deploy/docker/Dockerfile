# Build it from the top of a checkout, or of an unpacked release package:
#   docker build -t bulkhead -f deploy/docker/Dockerfile .
FROM node:24-bookworm AS build
COPY . /package
# A checkout is first made into a release package.
RUN rm -f /package/deploy/docker/.env && if [ -d /package/src ]; then \
      mv /package /source && cd /source && npm ci && npm run release /tmp && tar -xzf /tmp/bulkhead-*.tgz -C /; \
    fi

FROM node:24-bookworm-slim
COPY --from=build /package /opt/bulkhead
RUN ln -s /opt/bulkhead/dist/cli/main.js /usr/local/bin/bulkhead \
    && useradd --uid 10001 --user-group --home-dir /var/lib/bulkhead bulkhead \
    && install -d -o bulkhead -g bulkhead -m 700 /var/lib/bulkhead

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/bulkhead
VOLUME /var/lib/bulkhead
# That address needs TLS or BULKHEAD_ALLOW_PLAINTEXT.
ENV BULKHEAD_DATA_DIR=/var/lib/bulkhead BULKHEAD_HOST=0.0.0.0 BULKHEAD_COPY_PORT=9060
# The FE's MySQL, HTTP and gRPC ports, then the BE's HTTP, gRPC and copy ports.
EXPOSE 9030 8030 9020 8040 9050 9060
ENTRYPOINT ["bulkhead"]
CMD ["--help"]
