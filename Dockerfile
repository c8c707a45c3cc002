# A stand-in for the apache/kafka image, with its paths, variables and user. docs/container.md describes it.

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN scripts/package /dist && mkdir /ottla && tar -xzf /dist/*.tar.gz -C /ottla --strip-components=1

FROM debian:bookworm-slim
# The certificates are for an identity provider, and netcat is for the health checks of users' compose files.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates netcat-openbsd \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home appuser
COPY --from=build /ottla /opt/kafka
# Some Testcontainers modules write their start script in /opt/kafka. Group 0 serves platforms that choose the user.
RUN install -d -o 1000 -g 0 -m 775 /opt/kafka /opt/kafka/config /var/lib/kafka /var/lib/kafka/data \
    /etc/kafka /etc/kafka/secrets /mnt/shared/config
COPY packaging/container/run packaging/container/health /etc/kafka/docker/
ENV PATH=/opt/kafka/bin:$PATH

USER 1000
VOLUME /var/lib/kafka/data
EXPOSE 9092
HEALTHCHECK --interval=5s --start-period=5m CMD ["/etc/kafka/docker/health"]
# No ENTRYPOINT: init containers and Testcontainers put their own command here.
CMD ["/etc/kafka/docker/run"]
