# A day in a small, busy cluster.
version: 1
name: A day in a shared cluster
seed: 1
duration: 24h
settings: advised

agents:
  - name: cpu
    count: 32
    resources: cpus:32;mem:128G
    fail_after: exp(10d)
    repair_time: 20m..1h
  - name: gpu
    count: 8
    resources: cpus:48;mem:256G;gpus:8

roles:
  - name: web
    weight: 2
    guarantees: cpus:320;mem:1024G
  - name: batch
    limits: cpus:800

oversubscription:
  estimator: predictive

frameworks:
  # Services that run all day, and more of them around noon. They use a third of their cpus.
  - name: services
    role: web
    think_time: 100ms
    reclaim_after: 1m
    tasks:
      - needs: cpus:4;mem:12G
        count: 80
        usage: {cpus: 0.35, mem: 0.5, daily: 0.15, noise: 0.05}
      - needs: cpus:4;mem:12G
        count: 60
        start: 8h
        every: exp(3m)
        run_time: 5h..7h
        usage: {cpus: 0.6, mem: 0.6, noise: 0.1}

  # Waves of tasks from a slow scheduler, which also runs on what the services leave unused.
  - name: analytics
    role: batch
    think_time: 1s..3s
    refuse_for: 2m
    revocable: true
    tasks:
      - needs: cpus:4;mem:12G
        count: 2000
        batch: 400
        start: 1h
        every: 4h..6h
        run_time: lognormal(70m, 0.5)
        usage: {cpus: 0.9, mem: 0.7, noise: 0.1}

  # Small experiments, and gangs that take two whole GPU agents.
  - name: training
    role: ml
    mode: requests
    tasks:
      - needs: cpus:4;mem:24G;gpus:1
        count: 500
        every: exp(3m)
        run_time: exp(80m)
      - needs: cpus:32;mem:192G;gpus:8
        count: 12
        batch: 2
        gang: true
        start: 2h
        every: 3h..4h
        run_time: 90m..150m

  # Builds, placed by a scheduler that looks at the cluster and claims what it wants.
  - name: builds
    role: ci
    mode: claims
    think_time: 200ms
    tasks:
      - needs: cpus:8;mem:16G
        count: 800
        start: 7h
        every: exp(1m)
        run_time: 10m..30m
