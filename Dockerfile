# `docker build .` makes the image for embedded mode, which holds every service.
# A cluster has one image per service: docker build --build-arg SERVICE=gateway .
# The native and neural workers run from the analysis image, and the index worker from the indexer's.
FROM python:3.11.13-slim-bookworm AS base

FROM base AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/slipmat UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
ARG SERVICE
RUN uv sync --frozen --no-cache --no-default-groups --no-install-project ${SERVICE:+--only-group $SERVICE}
COPY . .
RUN uv pip install --python /opt/slipmat --no-cache --no-deps .

FROM base
RUN useradd --uid 10001 --user-group --home-dir /tmp slipmat && install -d -o slipmat -g slipmat /data
COPY --from=build /opt/slipmat /opt/slipmat
# Only /data and /tmp need to be writable.
ENV PATH=/opt/slipmat/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    SLIPMAT_DATA_DIR=/data \
    SLIPMAT_HOST=0.0.0.0 \
    SLIPMAT_LOG_JSON=true
USER 10001:10001
ENTRYPOINT ["slipmat"]
