# Laid over deploy/docker/compose.yaml. Under emulation, health checks every 5 s would take all of the CPU.
x-patient: &patient
  healthcheck: { interval: 45s, timeout: 2m, start_period: 1h }

services:
  fe: *patient
  etl: *patient
  bi: *patient
  postgres: *patient
  s3: *patient
