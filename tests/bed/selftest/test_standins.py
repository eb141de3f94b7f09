"""The stand-ins, with botocore as the client that they must satisfy and may refuse."""

import json

import boto3
import pytest
from botocore import exceptions
from botocore.config import Config
from botocore.credentials import SSOProvider
from botocore.tokens import SSOTokenProvider

from bed.standins.container import Container
from bed.standins.metadata import Metadata
from bed.standins.proxy import Proxy
from bed.standins.sso import Sso

SSO_CONFIG = """\
[default]
sso_session = work
sso_account_id = 210987654321
sso_role_name = Developer
[sso-session work]
sso_start_url = https://work.test/start
sso_region = eu-west-1
"""


@pytest.fixture
def caller(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    for provider in (SSOProvider, SSOTokenProvider):
        monkeypatch.setattr(provider, "_SSO_TOKEN_CACHE_DIR", str(tmp_path / ".aws/sso/cache"))

    def ask(env):
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        return boto3.Session().client("sts").get_caller_identity()["Arn"]

    return ask


def test_sso_gives_keys_and_a_refresh_token_works_once(bed, caller, tmp_path):
    with Sso(bed) as sso:
        saved = sso.log_in("work", expires_in=-1)
        (tmp_path / ".aws/config").write_text(SSO_CONFIG)
        spent = saved.read_text()
        assert "210987654321:assumed-role/Developer" in caller(sso.env)
        assert json.loads(saved.read_text())["refreshToken"] not in spent
        saved.write_text(spent)
        with pytest.raises(exceptions.TokenRetrievalError):
            caller(sso.env)
        sso.log_in("work")
        sso.log_out()
        with pytest.raises(exceptions.UnauthorizedSSOTokenError):
            caller(sso.env)


def test_the_container_agent_wants_its_token(bed, caller):
    with Container(bed) as agent:
        assert "assumed-role/Task" in caller(agent.env)
        with pytest.raises(exceptions.CredentialRetrievalError, match="401"):
            caller(agent.env | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "wrong"})


def test_the_metadata_service_speaks_the_versions_it_is_told(bed, caller):
    with Metadata(bed) as metadata:
        for metadata.versions in ({1}, {2}):
            assert "assumed-role/Instance" in caller(metadata.env)
        metadata.failures.append((405, ""))
        with pytest.raises(exceptions.NoCredentialsError):
            caller(metadata.env)


def test_the_proxy_needs_its_login_and_its_authority(bed, tmp_path):
    with Proxy(tmp_path, ["sts.us-east-1.amazonaws.com"]) as proxy:
        proxy.login = "ada:word"

        def ask(login, verify):
            config = Config(
                proxies={"https": f"http://{login}@127.0.0.1:{proxy.port}"},
                retries={"total_max_attempts": 1},
                ignore_configured_endpoint_urls=True,
            )
            return boto3.client("sts", config=config, verify=verify).get_caller_identity()

        assert ask("ada:word", str(proxy.authority))["Account"] == bed.account
        with pytest.raises(exceptions.ProxyConnectionError):
            ask("ada:wrong", str(proxy.authority))
        with pytest.raises(exceptions.SSLError):
            ask("ada:word", True)
