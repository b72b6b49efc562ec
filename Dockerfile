FROM python:3.12-slim

ENV PYTHONUNBUFFERED=1 HEADWATER_DATA_DIR=/data

COPY requirements.lock /src/
RUN pip install --no-cache-dir --no-deps -r /src/requirements.lock
COPY . /src
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --system --uid 10001 --home-dir /data headwater \
    && install --directory --owner headwater --mode 700 /data

USER headwater
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["headwater", "serve", "--host", "0.0.0.0"]
