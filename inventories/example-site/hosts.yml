---
# Two sites, each run by a controller of its own with --limit. Copy it, and put in your names and secrets.
testbed:
  children:
    harbour:
      hosts:
        harbour-pi-01: {ansible_host: pi-01.harbour.example}
        harbour-pi-02: {ansible_host: pi-02.harbour.example}
    quarry:
      hosts:
        quarry-pi-01: {ansible_host: pi-01.quarry.example, poe_port: 1, testbed_console: "console.quarry.example:7001"}
        quarry-pi-02: {ansible_host: pi-02.quarry.example, poe_port: 2, testbed_console: "console.quarry.example:7002"}
