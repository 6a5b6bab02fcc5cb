# Untried: no image has been built from this file. From the repository's root:
#   docker build -f examples/reviewkit-server/Dockerfile -t reviewkit-server .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /reviewkit-server ./examples/reviewkit-server

FROM debian:stable-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --system --create-home --home-dir /data reviewkit
COPY --from=build /reviewkit-server /usr/local/bin/
USER reviewkit
VOLUME /data
ENV REVIEWKIT_LISTEN=:8080 REVIEWKIT_DATABASE_URL=/data/reviewkit.db REVIEWKIT_CACHE_DIR=/data/cache
EXPOSE 8080
ENTRYPOINT ["reviewkit-server"]
