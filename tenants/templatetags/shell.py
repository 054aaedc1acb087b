from django import template

from tenants.admin import display

register = template.Library()

for piece in (display.badge, display.link_by_name):
    register.simple_tag(piece)
for shown in (display.moment, display.state_badge, display.json_block, display.link_to, display.tone_of):
    register.filter(shown.__name__, shown)
