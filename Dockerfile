FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/acinus \
    && /opt/acinus/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home acinus && install -d -o acinus -g acinus -m 700 /data
COPY --from=build /opt/acinus /opt/acinus
ENV PATH=/opt/acinus/bin:$PATH ACINUS_DATA=/data ACINUS_HOST=0.0.0.0 HF_HOME=/data/hub
USER acinus
WORKDIR /home/acinus
VOLUME /data
EXPOSE 8000
CMD ["acinus", "serve"]
