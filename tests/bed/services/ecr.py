"""ECR: only the login, which AWS's credential helper asks for. The images are in a stand-in."""

import base64
from datetime import datetime, timedelta, timezone

from bed.gate.service import Service

SERVICE = Service("ecr")
LOGIN = "AWS:ecr-token"


@SERVICE.action("GetAuthorizationToken")
def get_authorization_token(call):
    token = {
        "authorizationToken": base64.b64encode(LOGIN.encode()).decode(),
        "expiresAt": datetime.now(timezone.utc) + timedelta(hours=12),
        "proxyEndpoint": f"https://{call.key.account}.dkr.ecr.{call.region}.amazonaws.com",
    }
    return {"authorizationData": [token]}
