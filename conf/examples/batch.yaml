# A job queue whose spot workers scale from zero:
#   sky-launch batch create batch.yaml
#   sky-launch batch submit render scenes/*      each folder holds one .sh file
#   sky-launch batch status render --watch
#   sky-launch batch fetch render
name: render

resources:
  cpus: 4+
  disk_size: 100

max: 20
suffix: .sh
retries: 2
success_string: finished
timeout: 2h
