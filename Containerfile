# Adds Spillway to an image that has Suricata, built against that very Suricata:
#
#   podman build --build-arg SURICATA_IMAGE=IMAGE --tag spillway .
#
# The entry point and configuration stay those of the image. docs/install.md says what it needs.
ARG SURICATA_IMAGE

FROM ${SURICATA_IMAGE} AS build
ARG SURICATA_HEADERS=""
COPY . /source
RUN /source/packaging/container build /built

FROM ${SURICATA_IMAGE}
RUN --mount=type=bind,from=build,source=/built,target=/built /built/container install /built
