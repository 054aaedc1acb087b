# Build from the repository's root: docker build -f examples/deploy/Dockerfile -t orchestrator .
FROM python:3.11-slim-bookworm

# For `orchestrator backup` and `restore`. It must be no older than the server, which is 15 in compose.yaml.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/requirements.lock '/source[production,s3]'

RUN useradd --system --create-home orchestrator && install -d -o orchestrator -m 700 /data
USER orchestrator
ENV ORCHESTRATOR_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["orchestrator"]
CMD ["up", "--host", "0.0.0.0"]
