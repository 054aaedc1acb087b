"""A command that calls an API trigger, for its page."""

import shlex
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from triggers.http.models import Auth

HMAC = "openssl dgst -sha256"
LINES: dict[str, str] = {
    Auth.URL: 'curl -X POST {json} -d "$BODY" "{url}$SECRET"',
    Auth.TOKEN: 'curl -X POST {json} -H "Authorization: Bearer $SECRET" -d "$BODY" "{url}"',
    Auth.GITHUB: (
        f'SIGNATURE=$(printf %s "$BODY" | {HMAC} -hmac "$SECRET" -r | cut -d" " -f1)\n'
        'curl -X POST {json} -H "X-Hub-Signature-256: sha256=$SIGNATURE" -d "$BODY" "{url}"'
    ),
    Auth.STANDARD_WEBHOOKS: (
        "ID=msg_$(openssl rand -hex 8) NOW=$(date +%s)\n"
        "KEY=$(printf %s \"${{SECRET#whsec_}}\" | base64 -d | od -An -vtx1 | tr -d ' \\n')\n"
        f'SIGNATURE=$(printf %s "$ID.$NOW.$BODY" | {HMAC} -mac HMAC -macopt "hexkey:$KEY" -binary | base64)\n'
        'curl -X POST {json} -H "webhook-id: $ID" -H "webhook-timestamp: $NOW" '
        '-H "webhook-signature: v1,$SIGNATURE" -d "$BODY" "{url}"'
    ),
}


def curl_line(request: HttpRequest, trigger: Any, secret: str = "") -> str:
    """A shell command that calls the trigger. Without `secret`, it reads the variable SECRET."""
    url = request.build_absolute_uri(reverse("api-trigger", args=[trigger.key]))
    variables = f"SECRET={shlex.quote(secret)} " * bool(secret) + """BODY='{"name": "value"}'"""
    call = LINES[trigger.api_settings.auth].format(url=url, json='-H "Content-Type: application/json"')
    return f"{variables}\n{call}"
