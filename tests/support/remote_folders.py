"""A customer's folder of exports, alike on SFTP and S3."""

import os
import time
import uuid

from tests.support.shop import as_bytes
from tests.support.ssh_server import PASSWORD, USER


class SftpExports:
    def __init__(self, server):
        self.server, self.path, self._clock = server, server.home / uuid.uuid4().hex, int(time.time()) - 86_400
        self.path.mkdir()
        self.path.chmod(0o755)

    def settings(self, name, port=None):
        url = f"sftp://127.0.0.1:{port or self.server.port}{self.path}/{name}"
        return {"url": url, "username": USER, "password": PASSWORD}

    def put(self, name, content, same_time=False):
        self._clock += not same_time
        (self.path / name).write_bytes(as_bytes(content))
        (self.path / name).chmod(0o644)
        os.utime(self.path / name, (self._clock, self._clock))

    def remove(self, name):
        (self.path / name).unlink()

    def names(self):
        return sorted(file.name for file in self.path.iterdir())


class S3Exports:
    def __init__(self, server):
        self.server, self.bucket = server, uuid.uuid4().hex
        server.check_signatures(False)
        server.client.create_bucket(Bucket=self.bucket)

    def settings(self, name, port=None):
        login = {"username": self.server.key_id, "password": self.server.secret}
        return {
            "url": f"s3://{self.bucket}/out/{name}",
            "endpoint": f"http://127.0.0.1:{port or self.server.port}",
            **login,
        }

    def put(self, name, content):
        self.server.client.put_object(Bucket=self.bucket, Key=f"out/{name}", Body=as_bytes(content))

    def remove(self, name):
        self.server.client.delete_object(Bucket=self.bucket, Key=f"out/{name}")

    def names(self):
        listed = self.server.client.list_objects_v2(Bucket=self.bucket)["Contents"]
        return [entry["Key"].removeprefix("out/") for entry in listed]
