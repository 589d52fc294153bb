# shellcheck shell=bash
# How jobs are run. Any launcher with run.pl's arguments fits, such as "slurm.pl --mem 8G".
export train_cmd="prova launch"
export cuda_cmd="prova launch --gpu 1"
export decode_cmd="prova launch --gpu 1"
