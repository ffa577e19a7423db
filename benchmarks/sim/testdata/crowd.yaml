# Six busy frameworks that work by offers, and eight idle ones that never suppress them.
version: 1
name: A crowd of frameworks
duration: 15m
agents:
  - {name: a, count: 30, resources: "cpus:32;mem:128G"}
frameworks:
  - name: busy-1
    think_time: 1s..3s
    tasks: [{needs: "cpus:1;mem:3G", count: 5000, batch: 10, every: exp(8s), run_time: exp(2m)}]
  - name: busy-2
    think_time: 1s..3s
    tasks: [{needs: "cpus:2;mem:6G", count: 5000, batch: 10, every: exp(16s), run_time: exp(2m)}]
  - name: busy-3
    think_time: 1s..3s
    tasks: [{needs: "cpus:3;mem:9G", count: 5000, batch: 10, every: exp(24s), run_time: exp(2m)}]
  - name: busy-4
    think_time: 1s..3s
    tasks: [{needs: "cpus:4;mem:12G", count: 5000, batch: 10, every: exp(32s), run_time: exp(2m)}]
  - name: busy-5
    think_time: 1s..3s
    tasks: [{needs: "cpus:5;mem:15G", count: 5000, batch: 10, every: exp(40s), run_time: exp(2m)}]
  - name: busy-6
    think_time: 1s..3s
    tasks: [{needs: "cpus:6;mem:18G", count: 5000, batch: 10, every: exp(48s), run_time: exp(2m)}]
  - &idle {name: idle-1, never_suppress: true, think_time: 1s}
  - {<<: *idle, name: idle-2}
  - {<<: *idle, name: idle-3}
  - {<<: *idle, name: idle-4}
  - {<<: *idle, name: idle-5}
  - {<<: *idle, name: idle-6}
  - {<<: *idle, name: idle-7}
  - {<<: *idle, name: idle-8}
compare:
  - {name: default}
  - {name: take turns, settings: {take_turns: true}}
  - {name: advised, settings: advised}
  - {name: advised by requests, settings: advised, mode: requests}
