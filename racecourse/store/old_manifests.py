"""Hiding the secrets that release 0.1.0 wrote into its manifests, as one is read."""

import re
from typing import Any

from racecourse.secrecy.text import hide
from racecourse.secrecy.values import as_json, secrets_in, shown
from racecourse.store.manifest import Manifest
from racecourse.support.fingerprint import digest

#: All that it kept of a nested parameter, which a guess at a password could be tested against.
_DIGEST = re.compile(r"[0-9a-f]{32}")


def without_secrets(manifest: Manifest) -> Manifest:
    """Only such a manifest has the parameters themselves in a strategy's fingerprint."""
    kept = [strategy.fingerprint.get("params") for strategy in manifest.strategies]
    if not any(params and isinstance(params, dict) for params in kept):
        return manifest
    secrets = secrets_in([kept, manifest.study.get("strategies"), manifest.command])
    names: dict[str, str] = {}
    for place, strategy in enumerate(manifest.strategies, 1):
        name = hide(strategy.name, secrets)
        names[strategy.name] = f"{name} ({place})" if name in names.values() else name

    fields: dict[str, Any] = manifest.model_dump()
    for record, params in zip(fields["strategies"], kept, strict=True):
        record["name"] = names[record["name"]]
        if params:
            record["fingerprint"]["params"] = digest(params)
            record["parameters"] = {
                name: "(not recorded)" if _DIGEST.fullmatch(str(value)) else value
                for name, value in shown(params, secrets).items()
            }
    for entry in (*fields["cells"], *fields["omissions"]):
        entry["strategy"] = names.get(entry["strategy"], entry["strategy"])
    for omission in fields["omissions"]:
        omission["reason"] = hide(omission["reason"], secrets)
    fields["settings"]["reference"] = names.get(fields["settings"]["reference"])
    fields["study"]["strategies"] = as_json(fields["study"].get("strategies"), secrets)
    hidden = {"command": hide(manifest.command, secrets), "secrets": secrets}
    return Manifest.model_validate(fields | hidden)
