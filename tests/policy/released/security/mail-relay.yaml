version: 1
id: mail-relay
title: A sandbox can connect to the mail relay
description: The relay sends whatever it is given, under our domain.
source: {zone: sandbox}
target: {name: relay}
mechanism: network
severity: high
message: "{can} {verb} {target} through {cause}"
remediation: Take the sandbox off the relay's network.
