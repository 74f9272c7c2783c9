services:
  grader:
    image: acme/evaluator
    networks: [data]
    volumes: ["./files/inputs:/inputs:ro"]
  api:
    image: acme/api
    labels: {sandpath-zone: production}
    volumes: ["./files:/files"]
    networks: [web]
  db:
    image: postgres
    environment: {POSTGRES_PASSWORD: orders-pw-93ab}
    networks: [data]
  relay:
    image: acme/relay
    networks: [data]
networks:
  data: {internal: true}
  web: {internal: true}
