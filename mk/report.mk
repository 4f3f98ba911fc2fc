# What profile/ and report/ need beyond their C sources.
$(BUILD)/report/flame_graph.o: report/flame_graph.css report/flame_graph.js
