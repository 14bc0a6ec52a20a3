---
# These devices can be flashed again. Only a host that consents is ever cut, so set this once that holds for yours.
testbed_allow_power_cut: false
ansible_user: pi

# A strict gate: every phase is cut, the update may include the kernel, and one trial that needs a person fails the run.
kernel_hold: false
resilience_phase: [refresh, download, install, finish, settle]
resilience_trials: 30
resilience_min_clean_rate: 1.0

# The vault's password is "example".
ansible_become_password: !vault |
  $ANSIBLE_VAULT;1.1;AES256
  64363564333531373266326564383731386138363831333838343365343137323732333939383561
  6264393165343132653734616633613235613331326466660a613534613930303138353439343634
  39353064613539353665363931653535663330646533393264343435356363613638633638396533
  3461306335333535300a363336386236316230303762613064343532376537376338346262616139
  3364
