import pytest

from tests.support.fleet import Fleet


@pytest.fixture
def fleet(shared_server):
    yield Fleet(shared_server)
    for robot in shared_server.robots:
        if robot.running:
            print(robot.output)  # pytest shows it when the test failed
        robot.kill()
