FROM python:3.11-slim

WORKDIR /src
COPY . .
RUN pip install --no-cache-dir --constraint requirements.lock ".[s3]" \
    && groupadd --gid 10001 doxa && useradd --uid 10001 --gid doxa --create-home doxa \
    && install --directory --owner doxa --mode 700 /data /data/home /data/store /data/cache

USER doxa
WORKDIR /data
# The package's own folder is not writable, and Numba should compile only once.
ENV DOXA_HOME=/data/home NUMBA_CACHE_DIR=/data/cache/numba XDG_CACHE_HOME=/data/cache
CMD ["doxa", "serve", "--host", "0.0.0.0"]
