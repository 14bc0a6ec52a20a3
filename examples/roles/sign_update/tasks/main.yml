---
# Plays the maintainer for the lab's A/B guest: signs its pending bundle, and puts the envelope beside it.
- name: Fetch the bundle
  ansible.builtin.fetch:
    src: /srv/updates/update.raucb
    dest: "{{ sign_update_dir }}/"
    flat: true
  become: false

- name: Make a key
  edgelab.testbed.suit_manifest:
    state: key
    private_key: "{{ sign_update_dir }}/key"
    algorithm: "{{ sign_update_algorithm }}"
  delegate_to: localhost
  become: false

- name: Sign the bundle
  edgelab.testbed.suit_manifest:
    state: signed
    path: "{{ sign_update_dir }}/update.raucb.suit"
    image: "{{ sign_update_dir }}/update.raucb"
    private_key: "{{ sign_update_dir }}/key"
    vendor: "{{ suit_vendor }}"
    device_class: "{{ suit_device_class }}"
    sequence_number: 2
  delegate_to: localhost
  become: false

- name: Deliver the envelope
  ansible.builtin.copy:
    src: "{{ sign_update_dir }}/update.raucb.suit"
    dest: /srv/updates/
    mode: "0644"
  become: true
