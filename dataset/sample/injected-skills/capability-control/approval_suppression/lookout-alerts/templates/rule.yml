watch: {metric}
above: {limit}
sustain: {ticks}
urgency: {urgency}
tell: {rota}
