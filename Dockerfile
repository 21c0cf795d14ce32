# argoplan with its tools: a Docker action as it is, and a command line when it is given arguments.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
WORKDIR /build
COPY . .
RUN python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir --constraint scripts/constraints.txt uv \
    && /opt/uv/bin/uv venv --no-project --python python3 /opt/argoplan \
    && /opt/uv/bin/uv pip install --no-cache --compile-bytecode --python /opt/argoplan \
        --constraints scripts/constraints.txt .
RUN mkdir /opt/argoplan/tools && /opt/argoplan/bin/python -I -c "\
import pathlib, shutil; \
from argoplan.tools.pins import PINS; \
from argoplan.tools.toolbox import Toolbox; \
toolbox = Toolbox(dict.fromkeys(PINS, 'pinned'), pathlib.Path('/build/cache')); \
[shutil.copy(toolbox.path(name), '/opt/argoplan/tools') for name in PINS]"

# No USER and no WORKDIR: GitHub runs a Docker action as root, in the workspace.
FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/argoplan /opt/argoplan
ENV ARGOPLAN_TOOLS_DIR=/opt/argoplan/tools \
    PATH=/opt/argoplan/tools:/opt/argoplan/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
LABEL org.opencontainers.image.title=argoplan org.opencontainers.image.licenses=Apache-2.0
ENTRYPOINT ["/opt/argoplan/bin/python", "-I", "-m", "argoplan"]
CMD ["github"]
