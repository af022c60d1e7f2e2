# Not yet built or run. From the repository's root:
#   docker build -f deploy/Dockerfile -t REGISTRY/pzsl:0.1.0 .
# PyPI's torch brings its own CUDA libraries, so this serves nodes with GPUs and without.
FROM python:3.11-slim

# KubeRay's health probes call wget, and Ray's VM launcher needs ssh, rsync and boto3.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY graphstore /src/graphstore
COPY workers /src/workers
COPY cluster /src/cluster
COPY pzsl /src/pzsl
RUN pip install --no-cache-dir '/src[s3]' boto3 && rm -r /src

RUN useradd --create-home --uid 1000 ray
USER 1000
ENV HOME=/home/ray RAY_USAGE_STATS_ENABLED=0
WORKDIR /home/ray
RUN mkdir .ray
