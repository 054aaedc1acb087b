"""An authenticator app and its recovery codes. The library does the arithmetic, and encrypts the secrets."""

import math
import re
from datetime import timedelta

from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal import auth as totp
from allauth.mfa.utils import decrypt
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.db import locking
from core.errors import Conflict
from tenants import clock
from tenants.access.actor import Actor
from tenants.models import User
from tenants.review import sessions, trail
from tenants.sign_on import managing
from tenants.sign_on.models import SignInState

APP, RECOVERY = Authenticator.Type.TOTP, Authenticator.Type.RECOVERY_CODES
FREE_TRIES = 5
LONGEST_WAIT_MINUTES = 60
CODES_REMEMBERED = 5  # Three are valid at a time: those of this half minute, the last and the next.

new_secret = totp.generate_totp_secret


def apps() -> QuerySet[Authenticator]:
    return Authenticator.objects.filter(type=APP)


def is_on(user: User) -> bool:
    return apps().filter(user=user.pk).exists()


def recovery_codes_left(user: User) -> int:
    stored = Authenticator.objects.filter(user=user, type=RECOVERY).first()
    return settings.MFA_RECOVERY_CODE_COUNT - stored.data["used_mask"].bit_count() if stored else 0


@transaction.atomic
def turn_on(user: User, secret: str, code: str) -> list[str]:
    """Add an authenticator app, whose `code` proves that it has the secret. Returns the recovery codes."""
    locking.lock(user)
    if is_on(user):
        raise Conflict(_("You have a second factor already."))
    if not totp.validate_totp_code(secret, code := _digits(code)):
        raise ValidationError({"code": _("That is not the app's code. Check that its clock is right.")})
    forget(user)
    totp.TOTP.activate(user, secret)
    SignInState.objects.update_or_create(user=user, defaults={"used_codes": [code]})
    trail.write(managing.oneself(user), "add_second_factor", user, {})
    return RecoveryCodes.activate(user).get_unused_codes()


@transaction.atomic
def renew_recovery_codes(user: User) -> list[str]:
    _lock_with_factor(user)
    Authenticator.objects.filter(user=user, type=RECOVERY).delete()
    trail.write(managing.oneself(user), "renew_recovery_codes", user, {})
    return RecoveryCodes.activate(user).get_unused_codes()


@transaction.atomic
def turn_off(user: User) -> None:
    """Remove the user's own second factor. Where one is required, they must then set up another."""
    _lock_with_factor(user)
    forget(user)
    trail.write(managing.oneself(user), "remove_second_factor", user, {})


@transaction.atomic
def reset(actor: Actor, user: User) -> None:
    managing.require_over(actor, user)
    _lock_with_factor(user)
    forget(user)
    trail.write(actor, "reset_second_factor", user, {})
    sessions.end_all(actor, user)  # One may be on the phone that was lost.


def forget(user: User) -> None:
    Authenticator.objects.filter(user=user).delete()
    SignInState.objects.filter(user=user).update(wrong_codes=0, no_code_before=None, used_codes=[])


def check(user: User, code: str) -> None:
    """Use up a code of the app or a recovery code. Call it outside a transaction, or a failure is undone.

    Wrong codes are counted by user, whatever their address: whoever sends them has the password already.
    """
    with transaction.atomic():
        locking.lock(user)
        state, now = SignInState.objects.get_or_create(user=user)[0], clock.now()
        if state.no_code_before and now < state.no_code_before:
            minutes = math.ceil((state.no_code_before - now) / timedelta(minutes=1))
            text = ngettext(
                "Too many wrong codes. Try again in %d minute.",
                "Too many wrong codes. Try again in %d minutes.",
                minutes,
            )
            raise ValidationError(text % minutes)
        accepted = _use(user, state, _digits(code))
        state.wrong_codes = 0 if accepted else state.wrong_codes + 1
        if state.wrong_codes >= FREE_TRIES:
            minutes = min(2 ** (state.wrong_codes - FREE_TRIES), LONGEST_WAIT_MINUTES)
            state.no_code_before = now + timedelta(minutes=minutes)
        state.save(update_fields=["wrong_codes", "no_code_before", "used_codes"])
    if not accepted:
        raise ValidationError(_("That code is wrong, or has been used. Wait for the app's next one."))


def _use(user: User, state: SignInState, code: str) -> bool:
    stored = {each.type: each for each in Authenticator.objects.filter(user=user)}
    if APP not in stored or not code:
        return False
    if code not in state.used_codes and totp.validate_totp_code(decrypt(stored[APP].data["secret"]), code):
        state.used_codes = [*state.used_codes, code][-CODES_REMEMBERED:]
        stored[APP].record_usage()
        return True
    if RECOVERY in stored and RecoveryCodes(stored[RECOVERY]).validate_code(code):
        trail.write(managing.oneself(user), "use_recovery_code", user, {"left": recovery_codes_left(user)})
        return True
    return False


def _lock_with_factor(user: User) -> None:
    locking.lock(user)
    if not is_on(user):
        raise Conflict(_("%s has no second factor.") % user)


def _digits(code: str) -> str:
    """Apps show a code with a space in it. One spelling, so that a used code cannot pass as another."""
    return re.sub("[^0-9]", "", code)
