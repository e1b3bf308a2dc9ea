# The reference stack. See docs/reference-stack.md.
FROM python:3.13-slim

RUN --mount=target=/checkout \
    cp -R /checkout /tmp/source \
    && pip install --no-cache-dir --constraint /tmp/source/constraints.txt "/tmp/source[reference]" \
    && rm -rf /tmp/source \
    && useradd --uid 10001 ragcanary \
    && install --directory --owner ragcanary --mode 700 /data

USER 10001
ENV RAGCANARY_DATA=/data RAGCANARY_HOST=0.0.0.0
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["python", "-m", "ragcanary.reference_impl"]
