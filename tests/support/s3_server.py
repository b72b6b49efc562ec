"""moto's S3 server on loopback, which checks each signature."""

import json
import subprocess
import sys

import boto3
import httpx

from tests.support.services import free_port, is_listening, wait_until


class S3Server:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))
        accounts = self._client("iam", "setup", "setup")
        accounts.create_user(UserName="export")
        policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
        accounts.put_user_policy(UserName="export", PolicyName="files", PolicyDocument=json.dumps(policy))
        key = accounts.create_access_key(UserName="export")["AccessKey"]
        self.key_id, self.secret = key["AccessKeyId"], key["SecretAccessKey"]
        self.client = self._client("s3", self.key_id, self.secret)

    def _client(self, service, key_id, secret):
        return boto3.Session(key_id, secret, region_name="us-east-1").client(service, endpoint_url=self.url)

    def check_signatures(self, is_wanted):
        unchecked = "0" if is_wanted else "inf"
        httpx.post(f"{self.url}/moto-api/reset-auth", content=unchecked, trust_env=False).raise_for_status()

    def close(self):
        self._process.kill()
        self._process.wait()
