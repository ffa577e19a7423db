# Every field of version 1. Later releases must go on reading this file, so do not change it.
version: 1
name: Version 1
seed: 7
duration: 3h
settings:
  preset: advised
  agent_order: emptiest
  offer_timeout_seconds: 20
  fairness_exclude: [gpus]
oversubscription:
  estimator: slack
  margin: 0.1
  controller: pressure
  every: 1m
agents:
  - name: plain
    count: 4
    resources: cpus:16;mem:64G;ports:[31000-31009]
    attributes: rack:r1
    domain: region:eu;zone:eu-1
    fail_after: exp(2h)
    repair_time: 5m..10m
  - name: gpu
    count: 2
    resources: cpus:16;mem:64G;gpus:4
    attributes: rack:r2
    outages:
      - at: 1h
        for: 10m
roles:
  - name: eng
    weight: 2
    guarantees: cpus:16
  - name: batch
    limits: cpus:48
frameworks:
  - name: web
    role: eng/web
    mode: offers
    think_time: 1s
    refuse_for: 1m
    never_suppress: true
    tasks_per_offer: 2
    reclaim_after: 2m
    tasks:
      - needs: cpus:2;mem:4G;ports:1
        count: 20
        start: 10m
        every: 1m
        priority: 5
        constraints:
          - - on: attribute:rack
              test: equals
              value: r1
        usage:
          cpus: 0.4
          mem: 0.5
          daily: 0.1
          noise: 0.2
  - name: train
    role: eng/ml
    mode: requests
    think_time: 2s
    tasks:
      - needs: cpus:4;mem:8G;gpus:2
        count: 18
        batch: 3
        gang: true
        every: exp(20m)
        run_time: 15m
  - name: batch
    mode: claims
    revocable: true
    refuse_for: 30s
    tasks:
      - needs: cpus:3;mem:2G
        count: 200
        batch: 20
        every: 10m..20m
        run_time: lognormal(15m, 0.5)
compare:
  - name: as above
  - name: Mesos
    settings: default
    mode: offers
    oversubscription:
      estimator: fixed
      amount: cpus:4;mem:8G
      controller: load
  - name: predictive
    oversubscription:
      estimator: predictive
      budget: 0.05
      min_age: 10m
  - name: hourly maximum
    oversubscription:
      estimator: max
      window: 1h
