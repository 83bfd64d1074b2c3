"""Certificates and proxies: the plugin reaches the API server when kubectl does, and only then."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from harness.kube import NODE_IP, kubeconfig
from harness.plugin import jobinit
from harness.relay import proxy
from harness.wait import run

STATE = Path(os.environ["K8S_STATE"]) / "cluster"
TOKEN = kubeconfig()["users"][0]["user"]["token"]


def environment(folder, cluster=None, user=None):
    config = kubeconfig()
    config["clusters"][0]["cluster"] |= cluster or {}
    config["users"][0]["user"] = user or config["users"][0]["user"]
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    return os.environ | {"KUBECONFIG": str(folder / "kubeconfig")}


def credential_plugin(folder, status, seconds=0):
    version = "client.authentication.k8s.io/v1"
    credential = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    script = f'sleep {seconds}; printenv KUBERNETES_EXEC_INFO >>{folder}/requests; printf %s "$0"'
    program = {"command": "sh", "args": ["-c", script, credential]}
    return {"exec": {"apiVersion": version, "interactiveMode": "Never", "provideClusterInfo": True, **program}}


def kubectl_works(env):
    return not subprocess.run(["kubectl", "get", "--raw=/api"], env=env, capture_output=True, check=False).returncode


def plugin_works(env):
    return {0: True, 1: False}[jobinit(env, "why", "-n", "kube-public").returncode]


@pytest.mark.parametrize(
    ("name", "authority", "expected"),
    [
        ("self-signed.test", "self-signed", True),
        ("self-signed.test", "ca", False),
        ("misnamed.test", "self-signed", False),
        ("expired.test", "expired", False),
        ("127.0.0.1", "self-signed", False),
    ],
)
def test_the_servers_certificate(tmp_path, name, authority, expected):
    env = environment(tmp_path, {"tls-server-name": name, "certificate-authority": f"{STATE}/{authority}.crt"})
    assert (kubectl_works(env), plugin_works(env)) == (expected, expected)


def test_a_client_certificate_of_version_1(tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    asked = run("openssl", "req", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-subj", "/O=system:masters/CN=old")
    signer = ["-CA", STATE / "ca.crt", "-CAkey", STATE / "ca.key"]
    run("openssl", "x509", "-req", *signer, "-out", certificate, stdin=asked)
    assert "Version: 1 " in run("openssl", "x509", "-in", certificate, "-text")
    env = environment(tmp_path, user={"client-certificate": str(certificate), "client-key": str(key)})
    assert kubectl_works(env)
    assert plugin_works(env)

    status = {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
    assert plugin_works(environment(tmp_path, user=credential_plugin(tmp_path, status)))


def test_a_credential_plugin_runs_once_and_is_told_of_the_cluster(tmp_path):
    assert plugin_works(environment(tmp_path, user=credential_plugin(tmp_path, {"token": TOKEN})))
    the_only_request = json.loads((tmp_path / "requests").read_text())
    assert the_only_request["spec"]["cluster"]["server"] == "https://127.0.0.1:443"


def test_a_login_may_take_longer_than_a_request(tmp_path):
    assert plugin_works(environment(tmp_path, user=credential_plugin(tmp_path, {"token": TOKEN}, seconds=32)))


def test_a_token_file_may_end_in_a_newline(tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    assert plugin_works(environment(tmp_path, user={"tokenFile": str(tmp_path / "token")}))


def test_a_server_with_no_scheme(tmp_path):
    cluster = {"server": "127.0.0.1:443", "tls-server-name": "self-signed.test"}
    assert plugin_works(environment(tmp_path, cluster | {"certificate-authority": f"{STATE}/self-signed.crt"}))
    assert not plugin_works(environment(tmp_path, cluster))


@pytest.mark.parametrize(
    ("host", "exceptions", "is_proxied"),
    [
        ("127.0.0.1", "", False),
        (NODE_IP, "example.com,", True),
        (NODE_IP, f"{NODE_IP}/24, example.com,", False),
        (NODE_IP, f"{NODE_IP}:443", False),
        (NODE_IP, f"{NODE_IP}:80", True),
        (NODE_IP, "*", False),
    ],
)
def test_a_proxy(tmp_path, host, exceptions, is_proxied):
    env = environment(tmp_path, {"server": f"https://{host}:443"})
    for works in (kubectl_works, plugin_works):
        with proxy() as (url, targets):
            assert works(env | {"HTTPS_PROXY": url, "NO_PROXY": exceptions, "no_proxy": ""})
            assert bool(targets) == is_proxied
