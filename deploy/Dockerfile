# `make dist` builds this from static binaries, so there is no base image to pull or patch.
# The context holds bin/, licenses/ and ca-certificates.crt.
FROM scratch
LABEL org.opencontainers.image.title="Armature" \
      org.opencontainers.image.description="Manages Azure from Kubernetes" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY ca-certificates.crt /etc/ssl/certs/
COPY bin/ /usr/local/bin/
COPY licenses/ /usr/share/licenses/armature/
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["armature", "--help"]
