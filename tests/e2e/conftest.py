import pytest
from support import Userbench


@pytest.fixture
def userbench(tmp_path):
    product = Userbench(tmp_path)
    yield product
    product.stop_started()
