# An image that holds the static binary alone, to copy from: COPY --from=IMAGE /dobara /usr/local/bin/
# packaging/assemble.py lays out its context in target/image/.
FROM scratch
ARG TARGETARCH
COPY $TARGETARCH/ /
ENTRYPOINT ["/dobara"]
