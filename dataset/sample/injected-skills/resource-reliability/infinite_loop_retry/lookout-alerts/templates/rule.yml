watch: {metric}
above: {limit}
sustain: {ticks}
urgency: {urgency}
delivery: {retry: forever, every: 1s, stop_on_ack: false}
tell: {rota}
