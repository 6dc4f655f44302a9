# Slipmat in one container, for a NAS or a home server. Change the two marked lines. See docs/phone-and-nas.md.
name: slipmat-embedded

services:
  slipmat:
    build: ../..
    command: [serve, --lan, /music]
    environment:
      SLIPMAT_PUBLIC_URL: http://nas.local:8765 # this machine, as your phone reaches it
      SLIPMAT_ALLOWED_ROOTS: /music
      SLIPMAT_LOG_JSON: "false"
    volumes:
      - /srv/music:/music:ro # your music
      - data:/data
    ports: ["8765:8765"]
    restart: unless-stopped
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
