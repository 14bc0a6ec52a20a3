---
- name: Run the system benchmarks
  ansible.builtin.import_playbook: edgelab.testbed.benchmark
  vars: &shared
    testbed_hosts: all
    testbed_results_dir: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/results"
    benchmark_profile: quick
    pqc_profile: quick
    pqc_select: [ml-kem, ml-dsa, tls, Falcon-512, sntrup761, SLH-DSA-SHA2-128f, RSA-2048, RSA-OAEP-2048, ECDH, Ed25519]

- name: Time the cryptography
  ansible.builtin.import_playbook: edgelab.testbed.pqc
  vars: *shared
